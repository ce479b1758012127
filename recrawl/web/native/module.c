/* The module `_compiled`, on Python's stable ABI. It only converts arguments. */

#include "native.h"

static PyObject *call_scan(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *page, *agent, *model;
    Py_ssize_t size, bytes;
    int scripting;
    if (!PyArg_ParseTuple(arguments, "y#spy#", &page, &size, &agent, &scripting, &model, &bytes))
        return NULL;
    return scan((Text){page, page + size}, literal(agent), scripting, (Text){model, model + bytes});
}

static PyObject *call_census(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *page;
    Py_ssize_t size;
    return PyArg_ParseTuple(arguments, "y#", &page, &size) ? census((Text){page, page + size})
                                                           : NULL;
}

static PyObject *call_sketch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *text;
    Py_ssize_t size;
    return PyArg_ParseTuple(arguments, "s#", &text, &size) ? sketch((Text){text, text + size})
                                                           : NULL;
}

static bool to_text(PyObject *string, Text *text) {
    Py_ssize_t size;
    if (!(text->start = PyUnicode_AsUTF8AndSize(string, &size)))
        return false;
    text->end = text->start + size;
    return true;
}

static PyObject *call_resolve(PyObject *Py_UNUSED(module), PyObject *const *given,
                              Py_ssize_t count) {
    Base base;
    Text reference;
    if (count != 6)
        return PyErr_Format(PyExc_TypeError, "resolve takes 6 arguments, not %zd", count);
    if (!(to_text(given[0], &base.scheme) && to_text(given[1], &base.origin) &&
          to_text(given[2], &base.directory) && to_text(given[3], &base.url) &&
          to_text(given[5], &reference)))
        return NULL;
    PyObject *url = resolve_plain(&base, reference);
    if (url != Py_None)
        return url;
    Py_DECREF(url);
    return PyObject_CallFunctionObjArgs(given[4], given[5], NULL);
}

static PyObject *call_add_links(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *kept, *targets, *marks;
    Py_ssize_t max_links, room;
    if (!PyArg_ParseTuple(arguments, "O!OO!nn", &PyDict_Type, &kept, &targets, &PyList_Type, &marks,
                          &max_links, &room) ||
        !(targets = PyObject_GetIter(targets)))
        return NULL;
    PyObject *counts = add_links(kept, targets, marks, max_links, room);
    Py_DECREF(targets);
    return counts;
}

static PyMethodDef FUNCTIONS[] = {
    {"scan", call_scan, METH_VARARGS,
     "scan(body, agent, scripting, model) -> ((references, marks, outline, content), text, exact)"},
    {"resolve", (PyCFunction)(void (*)(void))call_resolve, METH_FASTCALL,
     "resolve(scheme, origin, directory, base, otherwise, text) -> URL | otherwise(text)"},
    {"add_links", call_add_links, METH_VARARGS,
     "add_links(kept, targets, marks, max_links, room) -> (room, repeated, excess, unusable)"},
    {"census", call_census, METH_VARARGS, "census(body) -> (spaces, checksum)"},
    {"sketch", call_sketch, METH_VARARGS, "sketch(text) -> bytes"},
    {0},
};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "_compiled", .m_methods = FUNCTIONS};

PyMODINIT_FUNC PyInit__compiled(void) {
    learn_signs();
    make_gears();
    return PyModuleDef_Init(&MODULE);
}
