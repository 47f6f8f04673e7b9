table_needs = [
  base_dep,
  cc.find_library('csv', has_headers: 'csv.h'),
  dependency('iconv'),
  dependency('libutf8proc'),
]

table_lib = static_library(
  'table',
  files('fold.c', 'grid.c', 'layout.c', 'number.c', 'table.c', 'text.c'),
  dependencies: table_needs,
)
table_dep = declare_dependency(link_with: table_lib, dependencies: table_needs)
