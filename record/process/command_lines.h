/* --argv: records of each process's command line. */
#pragma once
#include "lib/event/build.h"

/* Appends the record, if the process has a command line to read. */
bool ep_command_line_record(const struct ep_record_builder *builder, uint32_t pid);
