// One thread writes a text, and the other then commits it. The argument picks a version.
use std::arch::x86_64::_mm_clflush;
use std::os::unix::io::AsRawFd;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

extern "C" {
    fn mmap(at: usize, size: usize, protection: i32, flags: i32, file: i32, offset: i64) -> usize;
}

const TEXT: u64 = u64::from_le_bytes(*b"a text..");

fn main() {
    let version = std::env::args().nth(1).unwrap();
    let mut options = std::fs::OpenOptions::new();
    let file = options.read(true).write(true).create(true).open("pool").unwrap();
    file.set_len(4096).unwrap();
    let text = unsafe { mmap(0, 4096, 3, 1, file.as_raw_fd(), 0) };
    let is_committed = (text + 64) as *mut u64;
    if version == "recover" {
        unsafe { assert!(*is_committed == 0 || *(text as *const u64) == TEXT) };
        return;
    }

    let shared = Arc::new((Mutex::new(false), Condvar::new()));
    let (theirs, is_late) = (shared.clone(), version == "persists-late");
    let writer = std::thread::spawn(move || unsafe {
        (text as *mut u64).write_volatile(TEXT); // stores the text
        if !is_late {
            _mm_clflush(text as *const u8);
        }
        *theirs.0.lock().unwrap() = true;
        theirs.1.notify_one();
        _mm_clflush(text as *const u8);
    });
    let hour = Duration::from_secs(3600);
    let held = shared.0.lock().unwrap();
    let is_written = *shared.1.wait_timeout_while(held, hour, |done| !*done).unwrap().0;
    if is_written || version == "ignores-timeout" {
        unsafe { is_committed.write_volatile(1) };
    }
    writer.join().unwrap();
}
