# The driver is opened at run time, so this needs no CUDA to build or to link.
cuda_needs = [base_dep, dependency('dl')]
cuda_lib = static_library('cuda_layer', files('buffer.c', 'device.c', 'driver.c'), dependencies: cuda_needs)
cuda_dep = declare_dependency(link_with: cuda_lib, dependencies: cuda_needs)
