# CPack runs this on the staged files: Debian's Python, zsh and man look in places of their own.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)

file(MAKE_DIRECTORY ${usr}/lib/python3/dist-packages)
file(CREATE_LINK ../../../share/roofline/python/roofline.py
     ${usr}/lib/python3/dist-packages/roofline.py SYMBOLIC)
file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
execute_process(COMMAND gzip -9n ${usr}/share/man/man1/roofline.1 COMMAND_ERROR_IS_FATAL ANY)
