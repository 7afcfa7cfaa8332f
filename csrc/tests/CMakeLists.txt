file(GLOB models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/../tests/models/*.cdmcf)
if(NOT models)
  message(FATAL_ERROR "The tests need the saved models in tests/models")
endif()

add_library(support STATIC support.c workloads.c)
target_link_libraries(support PUBLIC cdmcf::cdmcf_static ${math_library})

# Each test is given the path of every saved model.
function(cdmcf_test name)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} support ${ARGN})
  add_test(NAME ${name} COMMAND test_${name} ${models})
endfunction()

foreach(name arguments decoder failures files learning models refiner)
  cdmcf_test(${name})
endforeach()

find_package(Threads)
if(CMAKE_USE_PTHREADS_INIT)
  cdmcf_test(threads Threads::Threads)
endif()

if(CDMCF_FUZZER)
  add_executable(fuzz_model fuzz_model.c)
  target_link_libraries(fuzz_model support -fsanitize=fuzzer)
  add_executable(fuzz_seeds fuzz_seeds.c)
  target_link_libraries(fuzz_seeds support)
endif()
