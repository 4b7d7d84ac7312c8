// One thread writes a text, and the other then commits it. The argument picks a version.
#include <condition_variable>
#include <fcntl.h>
#include <immintrin.h>
#include <mutex>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

struct Pool {
    alignas(64) char text[8];
    alignas(64) volatile long is_committed;
};

static void persist(void *line)
{
    _mm_clwb(line);
    _mm_sfence();
}

int main(int, char **arguments)
{
    const std::string version = arguments[1], text = "a text";
    int file = open("pool", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, sizeof(Pool)) != 0)
        return 2;
    auto *pool = static_cast<Pool *>(
        mmap(nullptr, sizeof(Pool), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    if (version == "recover") {
        try {
            return pool->is_committed && text.at(std::string(pool->text).size() - 1) != 't';
        } catch (const std::out_of_range &) {
            return 1;
        }
    }

    std::mutex lock;
    std::condition_variable changed;
    bool is_written = false;
    std::thread writer([&] {
        text.copy(pool->text, text.size()); // stores the text, inside libstdc++
        if (version != "persists-late")
            persist(pool->text);
        {
            std::lock_guard<std::mutex> held(lock);
            is_written = true;
        }
        changed.notify_one();
        persist(pool->text);
    });
    {
        std::unique_lock<std::mutex> held(lock);
        if (changed.wait_for(held, std::chrono::hours(1), [&] { return is_written; }) ||
            version == "ignores-timeout")
            pool->is_committed = 1;
    }
    writer.join();
}
