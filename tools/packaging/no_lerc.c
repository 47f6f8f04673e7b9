/* Takes the place of the LERC codec in the wheel. conda-forge's libtiff links it, and it needs a
 * newer libstdc++ than manylinux_2_28 has. A TIFF that uses LERC then can't be read, as in a
 * libtiff that is built without it. These are the calls that libtiff makes, and all fail. */

enum { LERC_FAILED = 1 };

unsigned lerc_getBlobInfo(void) {
  return LERC_FAILED;
}

unsigned lerc_decode(void) {
  return LERC_FAILED;
}

unsigned lerc_encodeForVersion(void) {
  return LERC_FAILED;
}
