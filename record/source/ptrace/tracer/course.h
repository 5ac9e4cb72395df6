/* Decides how a stopped thread goes on: watched or not, by way of an errand, later, or untraced. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

/* Orders or retires the thread's timer. */
void ep_course_choose_timer(struct ep_visit *visit);
/* The next state of a thread that is between calls. */
enum ep_tracee_state ep_course_choose(struct ep_visit *visit, bool may_detour);
/* At a watched call's exit. */
void ep_course_pay_for_call(struct ep_visit *visit);

/* Holds the thread instead, if other threads are not ready for the call that it enters. */
void ep_course_resume(struct ep_tracer *tracer, struct ep_tracee *tracee, int signal);
void ep_course_resume_held(struct ep_tracer *tracer);
