/* The `stoker` command: finds the subcommand, and reads its command line. */
#include <stdio.h>

#include "command.h"

enum { MOST_OPTIONS = 32 };

static const command *const COMMANDS[] = {&pack_command,   &info_command,  &verify_command,
                                          &unpack_command, &bench_command, &preview_command,
                                          &repair_command, &merge_command, NULL};

static void print_overview(FILE *stream) {
  fputs("Usage: stoker COMMAND ...\n\nPacks image data sets for fast loading.\n\n", stream);
  for (size_t i = 0; COMMANDS[i]; i++)
    fprintf(stream, "  %-8s%-13s %s\n", COMMANDS[i]->name, COMMANDS[i]->operands,
            COMMANDS[i]->summary);
  fputs("\n`stoker COMMAND --help` tells more, and `stoker --version` gives the version.\n"
        "Exit status: 0 done, 1 bad data or I/O, 2 bad usage.\n",
        stream);
}

static int misuse(const command *command) {
  fprintf(stderr, "Usage: stoker %s %s\n`stoker %s --help` tells more.\n", command->name,
          command->operands, command->name);
  return EXIT_USAGE;
}

static void complain_of_option(int found, const char *word) {
  if (found == ':')
    complain("%s needs a value", word);
  else if (optopt && strncmp(word, "--", 2) != 0)
    complain("there is no option -%c", optopt);
  else
    complain("there is no option %s", word);
}

/* `words[0]` is the subcommand's name. */
static int run_command(const command *command, int count, char **words) {
  struct option options[MOST_OPTIONS] = {{"help", no_argument, NULL, 'h'}};
  for (size_t i = 0; command->options && command->options[i].name && i + 2 < MOST_OPTIONS; i++)
    options[i + 1] = command->options[i];

  for (int found, index = 0; (found = getopt_long(count, words, ":h", options, &index)) != -1;) {
    if (found == 'h') {
      printf("Usage: stoker %s %s%s\n\n%s", command->name, command->operands,
             command->options ? " [OPTIONS]" : "", command->help);
      return EXIT_DONE;
    }
    if (found == ':' || found == '?') {
      complain_of_option(found, words[optind - 1]);
      return misuse(command);
    }
    const char *needed = command->set_option(found, optarg);
    if (needed == GIVEN_TWICE)
      complain("--%s %s", options[index].name, needed);
    else if (needed)
      complain("--%s needs %s, not \"%s\"", options[index].name, needed, optarg);
    if (needed)
      return misuse(command);
  }

  int surplus = count - optind - command->operand_count;
  bool are_given = surplus == 0 || (surplus > 0 && command->takes_more);
  for (int i = optind; i < count; i++)
    are_given = are_given && words[i][0];
  if (!are_given) {
    complain("%s takes %s%d path%s", command->name, command->takes_more ? "at least " : "",
             command->operand_count, plural(command->operand_count, "s"));
    return misuse(command);
  }
  return command->run(words + optind);
}

static int dispatch(int count, char **words) {
  if (count < 1) {
    print_overview(stderr);
    return EXIT_USAGE;
  }
  for (size_t i = 0; COMMANDS[i]; i++)
    if (strcmp(words[0], COMMANDS[i]->name) == 0)
      return run_command(COMMANDS[i], count, words);
  if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0 ||
      strcmp(words[0], "help") == 0) {
    print_overview(stdout);
    return EXIT_DONE;
  }
  if (strcmp(words[0], "--version") == 0) {
    puts("stoker " STOKER_VERSION);
    return EXIT_DONE;
  }
  complain("there is no command \"%s\". `stoker --help` lists them.", words[0]);
  return EXIT_USAGE;
}

int main(int count, char **words) {
  int status = dispatch(count - 1, words + 1);
  if (fflush(stdout) || ferror(stdout)) {
    complain("can't write the results: %s", strerror(errno));
    status = EXIT_FAILED;
  }
  if (status != EXIT_DONE)
    pass_on_interrupt();
  return status;
}
