/* HotSpot names a compiled method "TYPE package.Class.method(TYPES)". */
#include "lib/base/text.h"
#include "lib/runtime/runtime.h"

#define OPTIONS "JAVA_TOOL_OPTIONS"

static bool clean_name(const char *raw, struct ep_code_name *clean)
{
	/* One piece of code runs every method that is not compiled yet. */
	if (strcmp(raw, "Interpreter") == 0) {
		ep_buffer_text(&clean->name, "Interpreter [hides a Java method]");
		return true;
	}
	const char *space = raw + strcspn(raw, " :(");
	const char *name = space + (*space == ' '), *end = name + strcspn(name, " :(");
	if (*space != ' ' || *end != '(' || !ep_ends_with(end, ")") ||
	    !memchr(name, '.', (size_t)(end - name)))
		return false;
	ep_buffer_put(&clean->name, name, (size_t)(end - name));
	ep_buffer_text(&clean->parameters, end);
	return true;
}

const struct ep_runtime ep_java = {
	.name = "java",
	.title = "Java",
	.files = (const char *const[]){ "libjvm.so", NULL },
	.map_advice = "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
		      "-XX:+DumpPerfMapAtExit",
	.heap_advice = "use Flight Recorder (-XX:StartFlightRecording) or jcmd GC.class_histogram",
	.compiler =
		&(const struct ep_compiler){
			.settings =
				(const struct ep_runtime_setting[]){
					{ OPTIONS,
					  "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
					  "DumpPerfMapAtExit" },
					{ OPTIONS, "-XX:+PreserveFramePointer",
					  "PreserveFramePointer" },
					/* Or a JVM before 17 would refuse to start. */
					{ OPTIONS, "-XX:+IgnoreUnrecognizedVMOptions",
					  "IgnoreUnrecognizedVMOptions" },
					{ 0 } },
			.outputs = (const struct ep_runtime_output[]){ { "/tmp", "perf-", ".map" },
								       { 0 } },
			.map_program = "jcmd",
			.map_request = "Compiler.perfmap",
			.clean_name = clean_name,
		},
};
