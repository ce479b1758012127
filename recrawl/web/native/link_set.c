/* The loop of `LinkSet.add` in links.py, which has its rules. */

#include "native.h"

typedef struct {
    PyObject *kept, *unusable;
    Py_ssize_t max_links, room, repeated, excess;
} LinkSet;

static bool is_nofollow(PyObject *mark) { return PyUnicode_ReadChar(mark, 0) < 'a'; }

static bool lift_nofollow(LinkSet *links, PyObject *target, PyObject *mark) {
    PyObject *followed = PyObject_CallMethod(mark, "lower", NULL);
    bool is_done = followed && PyDict_SetItem(links->kept, target, followed) == 0;
    Py_XDECREF(followed);
    return is_done;
}

/* Returns false if Python has raised. */
static bool add(LinkSet *links, PyObject *target, PyObject *mark) {
    if (!PyUnicode_CheckExact(target))
        return PyList_Append(links->unusable, target) == 0;
    PyObject *first = PyDict_GetItemWithError(links->kept, target);
    if (first) {
        links->repeated++;
        return !is_nofollow(first) || is_nofollow(mark) || lift_nofollow(links, target, first);
    }
    Py_ssize_t size = PyUnicode_GetLength(target);
    if (PyDict_Size(links->kept) == links->max_links || size > links->room) {
        links->excess++;
        return true;
    }
    links->room -= size;
    return PyDict_SetItem(links->kept, target, mark) == 0;
}

PyObject *add_links(PyObject *kept, PyObject *targets, PyObject *marks, Py_ssize_t max_links,
                    Py_ssize_t room) {
    LinkSet links = {kept, PyList_New(0), max_links, room, 0, 0};
    bool goes_on = links.unusable;
    for (Py_ssize_t i = 0; goes_on && i < PyList_Size(marks); i++) {
        PyObject *target = PyIter_Next(targets), *mark = target ? PyList_GetItem(marks, i) : NULL;
        goes_on = mark && add(&links, target, mark);
        Py_XDECREF(target);
    }
    if (!PyErr_Occurred())
        return Py_BuildValue("nnnN", links.room, links.repeated, links.excess, links.unusable);
    Py_XDECREF(links.unusable);
    return NULL;
}
