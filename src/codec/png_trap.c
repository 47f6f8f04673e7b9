#include "codec/png_trap.h"

#include <stdlib.h>

void png_trap_raise(png_trap *trap, stoker_status status) {
  trap->status = status;
  longjmp(trap->exit, 1);
}

static void on_error(png_structp png, png_const_charp cause) {
  png_trap *trap = png_get_error_ptr(png);
  if (trap->out_of_memory)
    png_trap_raise(trap, FAIL_MEMORY(trap->error));
  png_trap_raise(trap, FAIL(trap->error, trap->refusal, "the PNG can't be %s (%s)",
                            trap->writing ? "written" : "decoded", cause));
}

static void on_warning(png_structp png, png_const_charp cause) {
  (void)png;
  (void)cause;
}

/* The library's errors have no codes, so only this can tell a lack of memory from a bad file. */
static png_voidp allocate(png_structp png, png_alloc_size_t size) {
  void *memory = malloc(size);
  if (!memory)
    ((png_trap *)png_get_mem_ptr(png))->out_of_memory = true;
  return memory;
}

static stoker_status create(png_trap *trap, stoker_error *error) {
  PNG_GUARD(trap, error);
  trap->png = (trap->writing ? png_create_write_struct_2 : png_create_read_struct_2)(
      PNG_LIBPNG_VER_STRING, trap, on_error, on_warning, trap, allocate, NULL);
  trap->header = png_create_info_struct(trap->png);
  if (!trap->header)
    return FAIL_MEMORY(trap->error);
  /* Stoker has its own limits on size, and shows an index past the palette as black. */
  png_set_user_limits(trap->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_check_for_invalid_index(trap->png, -1);
  return STOKER_OK;
}

stoker_status png_trap_open(png_trap *trap, bool writing, stoker_status refusal,
                            stoker_error *error) {
  *trap = (png_trap){.writing = writing, .refusal = refusal};
  return create(trap, error);
}

void png_trap_close(png_trap *trap) {
  if (trap->writing)
    png_destroy_write_struct(&trap->png, &trap->header);
  else
    png_destroy_read_struct(&trap->png, &trap->header, NULL);
}
