/* Debian package libxcrypt-source: libxcrypt's SHA-512, MD5 and DES, each iterated as a password hash does. */
#include "../driver.h"
#include <assert.h>
#include <stdbool.h>

/* These stand in for the header that its configure script would write. */
#define _CRYPT_PORT_H
#define INCLUDE_sha512crypt 1
#define INCLUDE_md5crypt 1
#define INCLUDE_descrypt 1
#define MIN_SIZE(n) static n
#include "/usr/src/libxcrypt/lib/alg-sha512.c"
#include "/usr/src/libxcrypt/lib/alg-md5.c"
#include "/usr/src/libxcrypt/lib/alg-des-tables.c"
#include "/usr/src/libxcrypt/lib/alg-des.c"

int main(void) {
  unsigned char phrase[200], digest[64] = {0};
  for (size_t i = 0; i < sizeof phrase; i++) phrase[i] = draw();
  for (int i = 0; i < 250000; i++) {
    SHA512_CTX sha;
    SHA512_Init(&sha);
    SHA512_Update(&sha, digest, 64);
    SHA512_Update(&sha, phrase, i % sizeof phrase);
    SHA512_Final(digest, &sha);
  }
  for (int i = 0; i < 500000; i++) {
    MD5_CTX md5;
    MD5_Init(&md5);
    MD5_Update(&md5, digest, 16);
    MD5_Update(&md5, phrase, i % sizeof phrase);
    MD5_Final(digest, &md5);
  }
  for (int i = 0; i < 40000; i++) {
    struct des_ctx des;
    des_set_key(&des, digest);
    des_set_salt(&des, i & 0xfff);
    des_crypt_block(&des, digest, phrase + i % 100, 25, false);
  }
  for (size_t i = 0; i < sizeof digest; i++) printf("%02x", digest[i]);
  puts("");
}
