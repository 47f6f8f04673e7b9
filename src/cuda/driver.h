/* NVIDIA's driver library, opened when a GPU is first asked for and never closed. */
#ifndef STOKER_CUDA_DRIVER_H
#define STOKER_CUDA_DRIVER_H

#include "base/error.h"
#include "cuda/symbols.h"

typedef int CUresult, CUdevice, CUstreamCaptureMode, CUstreamCaptureStatus;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;

#define DECLARE_CONSTANT(name, value) name = (value),
enum { CUDA_CONSTANTS(DECLARE_CONSTANT) };
#undef DECLARE_CONSTANT

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators */
#define DECLARE_MEMBER(name, symbol, parameters) CUresult(*name) parameters;
typedef struct {
  CUDA_FUNCTIONS(DECLARE_MEMBER)
} cuda_functions;
#undef DECLARE_MEMBER

/* Usable once cuda_driver_load has succeeded. */
extern cuda_functions cuda;

/* Opens and initialises the driver. Fails with STOKER_ERROR_DEVICE if there is no driver or no GPU,
 * or in the forked child of a process that used CUDA. Safe from any thread, and cheap to repeat. */
stoker_status cuda_driver_load(stoker_error *error);

/* Gives the error for any use of CUDA in such a child. */
stoker_status cuda_fail_forked(stoker_error *error);

/* Turns the result of the driver's function `name` into a status and a message. */
stoker_status cuda_check(CUresult result, const char *name, stoker_error *error);

#define CUDA_CALL(error, name, ...) cuda_check(cuda.name(__VA_ARGS__), #name, error)

#endif
