# Builds with the library, or alone against an installed one.
cmake_minimum_required(VERSION 3.20)
project(cdmcf_examples C)

if(NOT TARGET cdmcf::cdmcf)
  find_package(cdmcf REQUIRED)
endif()

foreach(name learn live paper)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} cdmcf::cdmcf)
endforeach()

find_package(Threads)
if(CMAKE_USE_PTHREADS_INIT)
  add_executable(threads threads.c)
  target_link_libraries(threads cdmcf::cdmcf_static Threads::Threads)
endif()
