/* Loads images for t/emulate/images.t, and prints the variable `built_for` or the error. $IMAGE names a file
   for cuModuleLoad. $INPUTS is a list of KIND FILE for the linker, where KIND is a CUjitInputType. */
#include "client.h"

static CUresult link_inputs(const char *list) {
  CUlinkState link;
  CUresult status;
  char path[100];
  void *image;
  size_t size;
  OK(cuLinkCreate(0, NULL, NULL, &link));
  for (int kind, length; sscanf(list, "%d %99s%n", &kind, path, &length) == 2; list += length) {
    static char bytes[1 << 20];
    size = fread(bytes, 1, sizeof bytes, fopen(path, "rb"));
    if ((status = cuLinkAddData(link, kind, bytes, size, path, 0, NULL, NULL))) return status;
  }
  return (status = cuLinkComplete(link, &image, &size)) ? status : cuModuleLoadData(&module, image);
}

static void load(void) {
  CUdeviceptr variable;
  const char *name;
  OK(cuInit(0) | create_context(&context, 0));
  CUresult status = getenv("IMAGE") ? cuModuleLoad(&module, getenv("IMAGE")) : link_inputs(getenv("INPUTS"));
  if (!status) status = cuModuleGetGlobal(&variable, NULL, module, "built_for");
  OK(cuGetErrorName(status, &name));
  status ? puts(name) : printf("%u\n", word_at(variable));
}

MAIN(CASE(load))
