cmocka = dependency('cmocka')

subdir('format')
subdir('dsp')
subdir('codec')
subdir('augment')
subdir('cuda')
subdir('loader')
subdir('pack')
