io_lib = static_library('io', files('file_cache.c', 'io.c', 'posix.c'), dependencies: base_dep)
io_dep = declare_dependency(link_with: io_lib, dependencies: base_dep)
