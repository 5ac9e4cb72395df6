/* Changes a stopped thread's course for the length of one system call. The steps are so ordered
 * that the thread finds its way back through the trampoline if the tracer dies between any two. */
#pragma once
#include "record/source/ptrace/kernel/kernel.h"
#include "record/source/ptrace/kernel/trampoline.h"
#include "record/source/ptrace/tracer/calls.h"

/* Zero is none. */
struct ep_detour {
	bool is_open;
	bool undoes_itself;
	struct ep_user_regs home;
	uint64_t frame;		   /* Its address. */
	ep_signal_set mask, added; /* The program's, and what the tracer has added to it. */
};

/* The stopped thread. */
struct ep_detour_site {
	struct ep_kernel *kernel;
	struct ep_thread_id id;
	struct ep_user_regs *regs; /* Kept up to date. */
	uint64_t trampoline;	   /* Its address; 0 if it cannot be used. */
};

/* A call of the tracer's. */
struct ep_own_call {
	struct ep_syscall call;
	unsigned in_data; /* A bit for each argument, then each word of the data, that is an offset
			     into it. */
	uint64_t data[EP_TRAMPOLINE_DATA_WORDS];
};

/* Puts the trampoline in place unless it is, and returns its address, or 0. *place starts as 0 for
 * each new address space. */
uint64_t ep_trampoline_install(struct ep_kernel *kernel, struct ep_thread_id id, uint64_t *place);

/* At a call's entry: keeps these signals from the call, and takes waited_ns off its timeout. */
void ep_detour_shield(struct ep_detour *detour, const struct ep_detour_site *site,
		      ep_signal_set signals, uint64_t waited_ns);
/* At a call's entry: has a harmless call made instead, after which the thread is just before its
 * own again. If the kernel is going to skip the call, it makes none. */
void ep_detour_back_out(struct ep_detour *detour, const struct ep_detour_site *site,
			bool is_skipped);
/* Between calls: has the thread make this one next. False if that cannot be done. */
bool ep_detour_call(struct ep_detour *detour, const struct ep_detour_site *site,
		    const struct ep_own_call *call);
/* The same for a call that goes on with the program's last, whose result it adds to. It is
 * shielded from the signals. */
bool ep_detour_go_on(struct ep_detour *detour, const struct ep_detour_site *site,
		     const struct ep_own_call *call, ep_signal_set signals);
/* A word of the data, as that call has left it. */
uint64_t ep_detour_data(const struct ep_detour *detour, const struct ep_detour_site *site,
			size_t word);
/* Brings the thread home. Set the result there first, if the program is to get one. */
void ep_detour_end(struct ep_detour *detour, const struct ep_detour_site *site);
