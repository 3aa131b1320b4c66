/* State and file reads that Python can't see. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdio.h>

static long level;

static PyObject *get(PyObject *self, PyObject *unused) { return PyLong_FromLong(level); }

static PyObject *bump(PyObject *self, PyObject *unused) { return PyLong_FromLong(++level); }

static PyObject *set_level(PyObject *self, PyObject *to) {
    level = PyLong_AsLong(to);
    Py_RETURN_NONE;
}

/* Returns the number in data/nN.txt, or -1. */
static PyObject *read_number(PyObject *self, PyObject *n) {
    char path[64];
    long number = -1;
    snprintf(path, sizeof path, "data/n%ld.txt", PyLong_AsLong(n));
    FILE *file = fopen(path, "r");
    if (file && (fscanf(file, "%ld", &number) != 1 || fclose(file))) number = -1;
    return PyLong_FromLong(number);
}

static PyMethodDef methods[] = {
    {"get", get, METH_NOARGS, NULL}, {"bump", bump, METH_NOARGS, NULL},
    {"set_level", set_level, METH_O, NULL}, {"read", read_number, METH_O, NULL}, {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "oddlib._native", NULL, -1, methods};

PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&module); }
