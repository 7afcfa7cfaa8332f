cmake_minimum_required(VERSION 3.20)

file(STRINGS include/cdmcf.h version_line REGEX "#define CDMCF_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/cdmcf.h)
project(cdmcf VERSION ${version} LANGUAGES C
        DESCRIPTION "Refines a detector's scores with the relations between concepts and steps")

option(CDMCF_EXAMPLES "Build the examples" OFF)
option(CDMCF_TESTS "Build the tests" OFF)
option(CDMCF_FUZZER "With the tests, build the libFuzzer target (Clang)" OFF)
option(CDMCF_STRICT "Make many warnings errors (GCC and Clang)" OFF)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}) # Windows finds a DLL beside its program
include(GNUInstallDirs)

# setup.py has the same rule and the same flags, with their reasons.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
if(MSVC)
  add_compile_options(/fp:precise /GL-)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
  if(CMAKE_C_COMPILER_ARCHITECTURE_ID STREQUAL x64)
    set_source_files_properties(src/kernels/avx2.c PROPERTIES COMPILE_OPTIONS /arch:AVX2)
    set_source_files_properties(src/kernels/avx512.c PROPERTIES COMPILE_OPTIONS /arch:AVX512)
  endif()
else()
  add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
  set(math_library m)
endif()
if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # GCC spills AVX registers as if the stack of Windows were aligned for them (its bug 54412).
  add_compile_options(-Wa,-muse-unaligned-vector-move)
endif()
if(CDMCF_STRICT)
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wvla -Werror
                      $<$<BOOL:${MINGW}>:-Wno-float-conversion> # which its own isnan sets off
                      $<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-enum-float-conversion>)
endif()

add_library(cdmcf SHARED ${sources})
target_compile_definitions(cdmcf PUBLIC CDMCF_SHARED PRIVATE CDMCF_BUILDING)
# Before version 1, a minor release may change the ABI.
set_target_properties(cdmcf PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_library(cdmcf_static STATIC ${sources})
if(NOT MSVC) # where cdmcf.lib is the import library of the DLL
  set_target_properties(cdmcf_static PROPERTIES OUTPUT_NAME cdmcf)
endif()

foreach(library cdmcf cdmcf_static)
  add_library(cdmcf::${library} ALIAS ${library})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${math_library})
endforeach()

include(cmake/install.cmake)
if(CDMCF_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CDMCF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
