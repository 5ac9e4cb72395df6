#include "tests/support/stack_rig.h"

#include <assert.h>
#include <dwarf.h>
#include <elf.h>

#include "lib/symbol/dso/dsos.h"
#include "tests/support/unit.h"

#define BASE UINT64_C(0x400000)
#define SECTION_NAMES "\0.text\0.eh_frame\0.shstrtab"

/* Every CIE and FDE has one size; the unused instructions are DW_CFA_nop. */
struct entry {
	uint32_t length, id;
	uint8_t body[120];
};

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[4];
	char names[72];
	uint8_t text[EP_RIG_MAX_FUNCTIONS][EP_RIG_FUNCTION_SIZE];
	struct entry eh_frame[2 * EP_RIG_MAX_FUNCTIONS];
};

static uint64_t function_address(size_t index)
{
	return BASE + offsetof(struct image, text) + index * EP_RIG_FUNCTION_SIZE;
}

uint64_t ep_rig_add(struct ep_rig *rig, struct ep_rig_function function)
{
	assert(rig->function_count < EP_RIG_MAX_FUNCTIONS);
	rig->functions[rig->function_count] = function;
	return function_address(rig->function_count++);
}

static uint8_t *append(uint8_t *to, struct ep_bytes bytes)
{
	return bytes.size ? mempcpy(to, bytes.data, bytes.size) : to;
}

/* A CIE and an FDE. Offsets of saved registers count in words below the CFA. */
static void describe(const struct ep_arch *arch, const struct ep_rig_function *function,
		     uint64_t address, struct entry *pair)
{
	const uint32_t length = sizeof(*pair) - sizeof(pair->length);
	const uint8_t minus_eight = 0x78;
	pair[0] = (struct entry){ length, 0 };
	uint8_t *at = append(pair[0].body, function->is_signal ? EP_RIG_BYTES(1, 'z', 'S', 0)
							       : EP_RIG_BYTES(1, 'z', 0));
	at = append(at, EP_RIG_BYTES(1, minus_eight, arch->link, 0, DW_CFA_def_cfa, arch->sp));
	append(at, arch->has_link_register ? EP_RIG_BYTES(0)
					   : EP_RIG_BYTES(8, DW_CFA_offset | arch->link, 1));

	pair[1] = (struct entry){ length, sizeof(*pair) + sizeof(pair->length) };
	const uint64_t range[] = { address, EP_RIG_FUNCTION_SIZE };
	at = mempcpy(pair[1].body, range, sizeof(range));
	append(at + 1, function->cfi);
}

static Elf64_Shdr section(uint32_t name, uint32_t type, uint64_t flags, size_t offset, size_t size)
{
	return (Elf64_Shdr){ name, type, flags, flags ? BASE + offset : 0, offset, size };
}

static const char *write_image(const struct ep_rig *rig, const struct ep_arch *arch)
{
	struct image image = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_EXEC,
			    .e_machine = arch->elf_machine,
			    .e_version = EV_CURRENT,
			    .e_entry = rig->entry,
			    .e_phoff = offsetof(struct image, segment),
			    .e_shoff = offsetof(struct image, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 1,
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 4,
			    .e_shstrndx = 3 },
		.segment = { PT_LOAD, PF_R | PF_X, 0, BASE, BASE, sizeof(image), sizeof(image) },
		.names = SECTION_NAMES,
	};
	const int trap = arch->has_link_register ? 0 : 0xcc;
	memset(image.text, trap, sizeof(image.text));
	size_t entries = 0;
	for (size_t i = 0; i < rig->function_count; i++) {
		append(image.text[i], rig->functions[i].code);
		if (rig->functions[i].cfi.size) {
			describe(arch, &rig->functions[i], function_address(i),
				 &image.eh_frame[entries]);
			entries += 2;
		}
	}
	image.sections[1] = section(1, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
				    offsetof(struct image, text), sizeof(image.text));
	image.sections[2] = section(7, SHT_PROGBITS, SHF_ALLOC, offsetof(struct image, eh_frame),
				    entries * sizeof(struct entry));
	image.sections[3] =
		section(17, SHT_STRTAB, 0, offsetof(struct image, names), sizeof(SECTION_NAMES));
	return ep_test_write("rig", &image, sizeof(image));
}

struct objects {
	struct ep_dso *file, *jit;
	uint32_t rule;
};

static uint32_t *find_code(void *context, uint64_t address, bool is_return,
			   struct ep_code_place *place)
{
	struct objects *objects = context;
	address -= is_return;
	bool is_jit = address - EP_RIG_JIT < EP_MIB;
	if (!is_jit && address - BASE >= sizeof(struct image))
		return NULL;
	struct ep_dso *dso = is_jit ? objects->jit : objects->file;
	*place = (struct ep_code_place){ dso, ep_dso_address(dso, address, address - BASE, 0) };
	objects->rule = 0;
	return &objects->rule;
}

static struct ep_dso *map_file(struct ep_dsos *dsos, const char *path)
{
	struct ep_mmap_record mapping = {
		.start = BASE, .length = sizeof(struct image), .executable = true, .path = path
	};
	return ep_dsos_for_mapping(dsos, &mapping);
}

enum ep_stack_state ep_rig_unwind(struct ep_rig *rig)
{
	const struct ep_arch *arch = ep_arch_find(rig->machine);
	struct ep_dsos *dsos = ep_dsos_new(&(struct ep_dsos_options){ 0 });
	struct objects objects = { map_file(dsos, write_image(rig, arch)),
				   ep_dsos_for_jit(dsos, UINT32_MAX - 1) };

	uint64_t by_perf_number[64] = { 0 };
	rig->registers[arch->sp] = EP_RIG_SP;
	by_perf_number[arch->perf_pc] = rig->pc;
	for (unsigned i = 0; i < arch->register_count; i++)
		if (!rig->is_from_proc || i == arch->sp)
			by_perf_number[arch->perf_numbers[i]] = rig->registers[i];
	/* A real thread has something in its registers. This one is scratch on both machines. */
	uint64_t *scratch = &by_perf_number[arch->perf_numbers[11]];
	*scratch = *scratch ?: !rig->is_from_proc;
	size_t links = 0;
	while (rig->chain[links])
		links++;
	struct ep_unwind_input input = {
		.register_mask = UINT64_MAX,
		.registers = { rig->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
			       { (const void *)by_perf_number, EP_ARRAY_LEN(by_perf_number) } },
		.stack = { (const uint8_t *)rig->stack, rig->dumped_words
								? rig->dumped_words * EP_WORD_SIZE
								: sizeof(rig->stack) },
		.chain = { (const void *)rig->chain, links },
		.find_code = find_code,
		.context = &objects,
	};
	struct ep_unwinder *unwinder = ep_unwinder_new(arch);
	enum ep_stack_state state = ep_unwind(unwinder, &input, rig->frames, &rig->count);
	ep_unwinder_free(unwinder);
	ep_dsos_free(dsos);
	return state;
}
