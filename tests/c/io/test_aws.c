/* What S3 needs, as plain functions. Nothing here makes a request. */
#include <stdlib.h>

#include "fixtures.h"
#include "io/remote/aws_files.h"
#include "io/remote/metadata.h"
#include "io/remote/s3.h"
#include "io/remote/sigv4.h"

#define TEN "0123456789"

static void assert_text(char *made, const char *expected) {
  assert_string_equal(made, expected);
  free(made);
}

static void assert_signed(const char *url, stoker_credentials keys, const char *signature) {
  http_request request = {.url = strdup(url)};
  assert_int_equal(sigv4_sign(&request, &keys, "eu-west-1", 1000000000), 0);
  assert_contains(request.headers[4], "Credential=KEY/20010909/eu-west-1/s3/aws4_request, ");
  assert_contains(request.headers[4], signature);
  http_request_free(&request);
}

/* The signatures are those of botocore's S3SigV4Auth. */
static void test_signatures_cover_port_query_token_and_long_secrets(void **state) {
  (void)state;
  if (curl_load(NULL) != STOKER_OK)
    skip();
  assert_signed("http://127.0.0.1:9000/bucket/a%20b/day%3D1/00000.shard",
                (stoker_credentials){.access_key = "KEY", .secret_key = "secret"},
                "0780b813a2685d15f22b398cd9fb8da11d75a6019bcc9917ceac21fe0fa0374a");
  char *query = s3_listing_query("a/", "1+2");
  char *url = text_format("http://127.0.0.1:9000/bucket%s", query);
  assert_signed(url,
                (stoker_credentials){.access_key = "KEY",
                                     .secret_key = TEN TEN TEN TEN TEN TEN TEN,
                                     .session_token = "a/token=="},
                "d15bb57d079b490ca2ce34106d5817d7ce12dc804bc5c3b78eaeae5d03ee5389");
  free(query);
  free(url);
}

static char *url_for(const char *url, s3_style style, const char *region, const char *endpoint) {
  return s3_url(&(s3_place){url_split(url).host, style, region, endpoint}, "/key");
}

static void test_the_bucket_goes_in_the_host_name_where_it_can(void **state) {
  (void)state;
  assert_text(url_for("s3://pets/x", S3_STYLE_DEFAULT, "eu-west-1", NULL),
              "https://pets.s3.eu-west-1.amazonaws.com/key");
  assert_text(url_for("s3://my.pets", S3_STYLE_DEFAULT, "cn-north-1", NULL),
              "https://s3.cn-north-1.amazonaws.com.cn/my.pets/key");
  assert_text(url_for("s3://pets", S3_STYLE_PATH, "us-east-1", NULL),
              "https://s3.us-east-1.amazonaws.com/pets/key");
  assert_text(url_for("s3://pets", S3_STYLE_DEFAULT, "x", "http://store.invalid:9000/s3/"),
              "http://store.invalid:9000/s3/pets/key");
  assert_text(url_for("s3://pets", S3_STYLE_VIRTUAL, "x", "https://store.invalid"),
              "https://pets.store.invalid/key");
}

static void test_a_public_name_has_no_login_or_query(void **state) {
  (void)state;
  assert_text(url_public_name("https://me:p@ss@[::1]:80/a@b?token=x#y"), "https://[::1]:80/a@b");
  assert_text(url_public_name("http://host?token=a/b"), "http://host");
  assert_text(url_public_name("s3://key:sec/ret@bucket/a"), "s3://...");
  assert_text(url_public_name("s3://key:/secret@bucket/a"), "s3://...");
  assert_text(url_public_name("s3://key:12/secret@bucket/a"), "s3://...");
  assert_text(url_public_name("s3://bucket/why?#"), "s3://bucket/why?#");
  assert_false(path_is_url("folder/http://host"));
}

static void test_a_profile_is_gathered_from_both_files(void **state) {
  (void)state;
  write_text("credentials", "[profile lab]\naws_access_key_id = WRONG\n"
                            "[lab]\nAWS_ACCESS_KEY_ID = KEY\n;aws_access_key_id = OLD\n"
                            "aws_secret_access_key=a=b\n");
  write_text("config", "[default]\nregion = wrong\n[lab]\nca_bundle = wrong\n"
                       "[ profile  lab ]\naws_access_key_id = LOSES\naws_session_token = loses\n"
                       "region = right\ns3 =\n  addressing_style = virtual\n  region = wrong\n"
                       "services = ours\nendpoint_url = http://general\nno setting\n"
                       "[services ours]\nsts =\n endpoint_url = http://wrong\n"
                       "s3 =\n\tendpoint_url = http://special\n[");
  aws_profile profile;
  assert_int_equal(aws_profile_read(&(aws_places){"lab", "config", "credentials", true}, &profile),
                   0);
  assert_string_equal(profile.keys.access_key, "KEY");
  assert_string_equal(profile.keys.secret_key, "a=b");
  assert_string_equal(profile.keys.region, "right");
  assert_string_equal(profile.keys.endpoint, "http://special");
  assert_string_equal(profile.addressing_style, "virtual");
  assert_null(profile.keys.session_token);
  assert_null(profile.ca_bundle);
  aws_profile_free(&profile);
}

static void test_keys_that_would_break_a_request_are_refused_unshown(void **state) {
  (void)state;
  const stoker_credentials bad[] = {{.access_key = "hidden"},
                                    {.access_key = "hidden\r\nx: y", .secret_key = "hidden"},
                                    {.region = "hidden/"},
                                    {.endpoint = "hidden:9000"},
                                    {.endpoint = "http://me:hidden@host"}};
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    aws_keys *keys;
    assert_int_equal(keys_make(&bad[i], "a test", &keys), IO_EXPLAINED);
    assert_null(strstr(io_explanation(), "hidden"));
  }
}

static void test_the_text_of_a_roles_credentials_is_parsed(void **state) {
  (void)state;
  aws_keys *keys;
  const stoker_credentials rest = {.region = "here"};
  assert_int_equal(metadata_parse("{\"AccessKeyId\": \"A\", \"SecretAccessKey\": \"a\\/b\", "
                                  "\"Token\": \"T\", \"Expiration\": \"2001-09-09T01:46:40Z\"}",
                                  &rest, &keys),
                   0);
  assert_string_equal(keys->values.secret_key, "a/b");
  assert_string_equal(keys->values.session_token, "T");
  assert_string_equal(keys->values.region, "here");
  assert_int_equal(keys->values.expires, 1000000000);
  keys_release(keys);
  assert_int_equal(metadata_parse("<html>", &rest, &keys), IO_EXPLAINED);
}

static void test_xml_text_is_unescaped_and_cut_to_fit(void **state) {
  (void)state;
  const char *xml = "<KeyCount>2</KeyCount><Key>a&amp;b&x</Key><Key>longer than it";
  char text[6];
  assert_true(xml_next(&xml, "Key", text, sizeof text));
  assert_string_equal(text, "a&b&x");
  assert_true(xml_next(&xml, "Key", text, sizeof text));
  assert_string_equal(text, "longe");
  assert_false(xml_next(&xml, "Key", text, sizeof text));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_signatures_cover_port_query_token_and_long_secrets),
      cmocka_unit_test(test_the_bucket_goes_in_the_host_name_where_it_can),
      cmocka_unit_test(test_a_public_name_has_no_login_or_query),
      scratch_test(test_a_profile_is_gathered_from_both_files),
      cmocka_unit_test(test_keys_that_would_break_a_request_are_refused_unshown),
      cmocka_unit_test(test_the_text_of_a_roles_credentials_is_parsed),
      cmocka_unit_test(test_xml_text_is_unescaped_and_cut_to_fit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
