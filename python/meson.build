# A wheel holds what this file installs, and nothing else: pyproject.toml selects it by its tag.
python = import('python').find_installation(modules: ['cffi'], pure: false)
package_dir = python.get_install_dir() / 'stoker'
tag = 'python-runtime'

install_subdir(
  'stoker',
  install_dir: python.get_install_dir(),
  exclude_directories: ['__pycache__', 'transforms/__pycache__'],
  install_tag: tag,
)

custom_target(
  input: ['generate_declarations.py', '../include/stoker/stoker.h'],
  output: '_declarations.py',
  command: [python, '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: package_dir,
  install_tag: tag,
)

# Plain copies, since a wheel can't hold the links that go with a versioned library.
binaries = {
  'libstoker.so': [stoker_lib, package_dir],
  'libstoker-pack.so': [stoker_pack_lib, package_dir],
  'stoker': [stoker_command, get_option('bindir')],
}
foreach name, binary : binaries
  custom_target(
    'wheel-' + name,
    input: binary[0],
    output: name,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: binary[1],
    install_tag: tag,
  )
endforeach
