cmocka = dependency('cmocka')

subdir('support')
subdir('format')
subdir('dsp')
subdir('codec')
subdir('cuda')
subdir('loader')
subdir('pack')
