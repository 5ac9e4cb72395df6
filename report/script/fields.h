/* What script prints of each event's samples: perf's defaults, and what -F makes of them. */
#pragma once
#include "lib/base/options.h"
#include "lib/profile/recording.h"

enum ep_script_field {
	/* Those of a frame come first, so that they can index a table. */
	EP_SHOW_SYM = 1 << 0,
	EP_SHOW_SYMOFF = 1 << 1,
	EP_SHOW_DSO = 1 << 2,
	EP_SHOW_SRCLINE = 1 << 3,
	EP_SHOW_IP = 1 << 4,
	EP_SHOW_STACKEND = 1 << 5,
	EP_SHOW_COMM = 1 << 6,
	EP_SHOW_PID = 1 << 7,
	EP_SHOW_TID = 1 << 8,
	EP_SHOW_CPU = 1 << 9,
	EP_SHOW_MISC = 1 << 10,
	EP_SHOW_TOD = 1 << 11,
	EP_SHOW_TIME = 1 << 12,
	EP_SHOW_PERIOD = 1 << 13,
	EP_SHOW_EVENT = 1 << 14,
	EP_SHOW_TRACE = 1 << 15,
	EP_SHOW_ADDR = 1 << 16,
	EP_SHOW_DATA_SRC = 1 << 17,
	EP_SHOW_WEIGHT = 1 << 18,
	EP_SHOW_INS_LAT = 1 << 19,
	EP_SHOW_IREGS = 1 << 20,
	EP_SHOW_UREGS = 1 << 21,
	EP_SHOW_BRSTACK = 1 << 22,
	EP_SHOW_BRSTACKSYM = 1 << 23,
	EP_SHOW_PHYS_ADDR = 1 << 24,
	EP_SHOW_DATA_PAGE_SIZE = 1 << 25,
	EP_SHOW_CODE_PAGE_SIZE = 1 << 26,
};

#define EP_FRAME_FIELDS (EP_SHOW_SYM | EP_SHOW_SYMOFF | EP_SHOW_DSO | EP_SHOW_SRCLINE)
#define EP_EVENT_CLASSES 5

/* Zero is the default. */
struct ep_field_choice {
	struct ep_field_edit {
		bool replaces; /* The defaults, with what is added. */
		uint32_t added, removed;
	} by_class[EP_EVENT_CLASSES];
};

ep_option_setter ep_set_script_fields; /* struct ep_field_choice, from "[CLASS:]a,b" or "+a,-b" */

/* The chosen fields that the event recorded. */
uint32_t ep_script_fields(const struct ep_field_choice *choice, const struct ep_header *header,
			  const struct ep_evsel *evsel, bool with_stacks);
/* Notes each field that was asked for by name and that no event has. */
void ep_note_absent_fields(const struct ep_field_choice *choice,
			   const struct ep_recording *recording, struct ep_notes *notes);
