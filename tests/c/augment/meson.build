augment_test_needs = [augment_dep, test_support_dep, cmocka]
pictures_lib = static_library(
  'pictures',
  files('any_step.c', 'pictures.c'),
  dependencies: augment_test_needs,
)

foreach name : ['chains', 'draws', 'mix', 'operations', 'refusals']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: pictures_lib,
    dependencies: augment_test_needs,
  )
  test(name, program, suite: 'augment', timeout: 120)
endforeach
