/* The functions that module.c offers to Python. Each returns NULL if it has raised an exception. */

#pragma once

#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include "text.h"

PyObject *scan(Text page, Text agent, bool scripting);

/* The parts of a page's base URL: "https:", "https://a.example", that with "/x/", and all of it. */
typedef struct {
    Text scheme, origin, directory, url;
} Base;

/* Returns None if the reference is not plain. */
PyObject *resolve_plain(const Base *base, Text reference);

/* `targets` is an iterator, and `marks` a list with one letter for each of them. */
PyObject *add_links(PyObject *kept, PyObject *targets, PyObject *marks, Py_ssize_t max_links,
                    Py_ssize_t room);

PyObject *census(Text page);
