# The prefix and its tarball. Nothing installed names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(generated ${PROJECT_BINARY_DIR}/packaging)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/batchsolve)
set(data_folder ${CMAKE_INSTALL_DATADIR}/batchsolve)

install(TARGETS batchsolve)
install(TARGETS batchsolve_library EXPORT batchsolve)
if(BSV_WITH_CUDA)
  install(TARGETS batchsolve_cuda)
endif()
if(TARGET batchsolve_python)
  install(TARGETS batchsolve_python DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(FILES include/batchsolve.h TYPE INCLUDE)

install(EXPORT batchsolve NAMESPACE batchsolve:: FILE batchsolveConfig.cmake DESTINATION ${package_folder})
# Every release keeps the interface of those before it.
write_basic_package_version_file(${generated}/batchsolveConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${generated}/batchsolveConfigVersion.cmake DESTINATION ${package_folder})

# Installs a template in `folder`, with @to_LIBDIR@ and the like as paths from there.
function(bsv_install_template template folder name)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
  foreach(kind BINDIR LIBDIR INCLUDEDIR DATADIR)
    file(RELATIVE_PATH to_${kind} ${from} ${CMAKE_INSTALL_FULL_${kind}})
  endforeach()
  file(RELATIVE_PATH to_prefix ${from} ${CMAKE_INSTALL_PREFIX})
  configure_file(${packaging}/${template}.in ${generated}/${template} @ONLY)
  install(FILES ${generated}/${template} DESTINATION ${folder} RENAME ${name})
endfunction()
bsv_install_template(batchsolve.pc ${CMAKE_INSTALL_LIBDIR}/pkgconfig batchsolve.pc)
bsv_install_template(modulefile ${CMAKE_INSTALL_DATADIR}/modulefiles/batchsolve ${PROJECT_VERSION})

add_custom_command(OUTPUT ${generated}/batchsolve.1 DEPENDS batchsolve ${packaging}/man_page.sh
  COMMAND ${packaging}/man_page.sh $<TARGET_FILE:batchsolve> ${generated}/batchsolve.1 VERBATIM)
add_custom_target(man_page ALL DEPENDS ${generated}/batchsolve.1)
install(FILES ${generated}/batchsolve.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${packaging}/completion.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME batchsolve)

# The demo builds from a checkout.
install(DIRECTORY jobs configs examples docs DESTINATION ${data_folder} USE_SOURCE_PERMISSIONS
        PATTERN demo.sh EXCLUDE PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md DESTINATION ${data_folder})
install(DIRECTORY python/batchsolve DESTINATION ${data_folder}/python PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME batchsolve-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
