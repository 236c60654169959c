project('sample', 'c', default_options: ['buildtype=release'])
libm = meson.get_compiler('c').find_library('m')
executable('app', 'app.c', dependencies: [dependency('loopdep'), libm])
