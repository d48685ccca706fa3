/* matching.h: the functions of a module that a user's pattern names. */
#pragma once

#include "measure/symbols/module.h"

/* `pattern` may hold * and ?. It is tried against each symbol as the file spells it, demangled,
 * and without what compilers add: parameters, return type, clone suffixes, Fortran's module and
 * underscore. Returns RlFunction pointers, which belong to the module. */
GPtrArray *rl_module_functions_matching(RlModule *module, const char *pattern);
