// C++ for a Cmm program to call.
extern "C" void throws() { throw 7; }

extern "C" long catches(void (*way)(void (*)())) {
  try {
    way(throws);
  } catch (int thrown) {
    return thrown;
  }
  return 0;
}
