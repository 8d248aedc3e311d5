# The CUDA back end: a module with cudart linked statically, which the tools load only when they want it.
if(NOT MFKIT_CUDA)
    return()
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
    message(STATUS "nvcc was not found: building for the CPU only")
    unset(CMAKE_CUDA_COMPILER CACHE) # so that the next configure looks again
    return()
endif()

# Machine code for Turing, Ampere and Hopper; the driver compiles Hopper's PTX for later chips.
set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "GPU generations to build for")
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.1)
    message(WARNING "nvcc ${CMAKE_CUDA_COMPILER_VERSION} is older than 12.1: building for the CPU only")
    return()
endif()
set(CMAKE_CUDA_FLAGS_RELEASE "-O3 -lineinfo")

file(GLOB cuda_sources CONFIGURE_DEPENDS kernels/cuda/*.cu)
add_library(mfkit-cuda MODULE ${cuda_sources})
target_link_libraries(mfkit-cuda PRIVATE mf_base)
target_compile_options(mfkit-cuda PRIVATE --extended-lambda -Xcompiler=-Wall,-Wextra,-fopenmp
                       $<$<BOOL:${MFKIT_WERROR}>:--Werror=all-warnings>)
target_link_options(mfkit-cuda PRIVATE -Wl,--exclude-libs,ALL -Wl,--no-undefined)
set_target_properties(mfkit-cuda PROPERTIES
    CUDA_STANDARD 17
    CUDA_RUNTIME_LIBRARY Static
    CUDA_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/mfkit)
install(TARGETS mfkit-cuda LIBRARY DESTINATION lib/mfkit)
