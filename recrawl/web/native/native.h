/* The functions that module.c offers to Python. Each returns NULL if it has raised an exception. */

#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include "layout.h"

/* Takes over the item. Returns false if Python has raised. */
static inline bool append(PyObject *list, PyObject *item) {
    bool is_done = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return is_done;
}

PyObject *scan(Text page, Text agent, bool scripting, Text weights);

/* Adds the numbers of the links in the main content to the list. For training, give no weights: it
 * then adds each number with the link's features. Returns false if Python has raised. */
bool find_content(const Layout *layout, const Box *crown, Text weights, PyObject *list);

/* The bytes of the main text, as they stand in the page. */
PyObject *main_text(const Layout *layout, const Box *crown);

void make_gears(void);
PyObject *sketch(Text utf8);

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
