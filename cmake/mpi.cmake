# The MPI module. Nothing else links to MPI, and mf-train loads it only as one of several processes.
if(NOT MFKIT_MPI)
    return()
endif()

find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
    message(STATUS "Open MPI was not found: mf-train will run as one process only. After installing it, run 'make clean'")
    return()
endif()

add_library(mfkit-mpi MODULE cluster/mpi_module.c)
target_link_libraries(mfkit-mpi PRIVATE MPI::MPI_C)
set_target_properties(mfkit-mpi PROPERTIES
    INSTALL_RPATH_USE_LINK_PATH ON
    BUILD_WITH_INSTALL_RPATH ON # else the path gets an empty entry, which is the working directory
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/mfkit)
install(TARGETS mfkit-mpi LIBRARY DESTINATION lib/mfkit)
