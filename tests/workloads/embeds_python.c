/* Runs its argument in an embedded Python, called from a function of its own. */
int Py_Initialize(void);
int PyRun_SimpleString(const char *);

__attribute__((noinline)) static int host(const char *code)
{
	return PyRun_SimpleString(code) != 0;
}

int main(int argc, char **argv)
{
	Py_Initialize();
	return argc != 2 || host(argv[1]) ? 2 : 0;
}
