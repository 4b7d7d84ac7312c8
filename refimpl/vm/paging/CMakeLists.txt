# The sources here are part of perdure-vm.
perdure_test(paging_path_test perdure-vm)
perdure_test(paging_placement_test perdure-vm)
