#pragma once
#include "record/source/ptrace/kernel/kernel.h"

/* What another process's descriptor refers to. */
enum ep_fd_kind ep_descriptor_kind(pid_t tid, int fd);
