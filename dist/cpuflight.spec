# SPDX-License-Identifier: GPL-2.0-or-later
# The version is that of dkms.conf. The scripts use no macro that only some distributions have.

Name:           cpuflight
Version:        0.2
Release:        1%{?dist}
Summary:        Flight recorder for the Linux kernel - tools
License:        GPL-2.0-or-later
Group:          Development/Tools
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  crash-devel
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libkdumpfile)
BuildRequires:  pkgconfig(liblzma)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  python3-devel
BuildRequires:  zydis-devel

# The tool loads these two when it needs them.
Requires:       libarchive.so.13()(64bit)
Recommends:     llvm-libs
Suggests:       crash drgn gdb
# For cpuflight selftest
Recommends:     diffutils gawk util-linux

%global units %{_prefix}/lib/systemd/system
%global python_modules %{?python3_sitelib}%{!?python3_sitelib:%{_prefix}/lib/python3/dist-packages}
%global dracut_module %{_prefix}/lib/dracut/modules.d/90%{name}

%description
cpuflight shows the last calls, branches and instructions of every CPU before
a kernel crash, as recorded by Intel PT or Arm CoreSight.

This package has the command that reads vmcores and captures, an extension
for the crash utility, and a Python module for drgn. These need no trace
hardware. It also has the tests that cpuflight selftest runs.

%package dkms
Summary:        Flight recorder for the Linux kernel - module
License:        GPL-2.0-only AND GPL-2.0-or-later
Group:          System/Kernel
BuildArch:      noarch
Requires:       %{name} >= %{version}-%{release}
Requires:       kmod
Requires(post): dkms
Requires(preun): dkms

%description dkms
cpuflight shows the last calls, branches and instructions of every CPU before
a kernel crash, as recorded by Intel PT or Arm CoreSight.

This package has the source of the module that records, for DKMS. It loads the
module at boot, keeps each boot's code, saves incidents, and has a dracut
module by which kdump saves the trace after a crash.

%prep
%setup -q

# The vendors' decoders only check ours, and would be needed wherever the tool is installed.
%global options WERROR=0 LIBIPT=0 OPENCSD=0 CFLAGS='%{optflags}' LDFLAGS='%{?build_ldflags}'

%build
%make_build tools selftest-programs %{options}

%install
make install-tools install-selftests install-boot install-source %{options} \
    PREFIX=%{_prefix} PYTHONDIR=%{python_modules} DESTDIR=%{buildroot}
cd %{buildroot}
mkdir -p .%{_libdir} .%{_prefix}/lib/dracut/modules.d
[ %{_libdir} = %{_prefix}/lib ] || mv .%{_prefix}/lib/crash .%{_libdir}
chmod 755 .%{_libdir}/crash/extensions/%{name}.so
mv .%{_datadir}/doc/%{name}/examples/90%{name} .%{dracut_module}

# These are for Debian's kdump-tools.
rm -r .%{units}/kdump-tools-dump.service.wants .%{units}/%{name}-kdump.service \
    .%{_prefix}/libexec/%{name}/save-at-crash

# Nothing here loads or unloads the module, since unloading would lose an incident.
%post dkms
if [ "$1" = 1 ]; then
    systemctl enable %{name}.service >/dev/null 2>&1 || :
fi

%preun dkms
dkms remove %{name}/%{version} --all >/dev/null 2>&1 || :
if [ "$1" = 0 ]; then
    systemctl disable %{name}.service >/dev/null 2>&1 || :
fi

# After the old package's removal, which may be of the same version. A kernel may lack its headers.
%posttrans dkms
dkms add %{name}/%{version} >/dev/null 2>&1 || :
for build in /lib/modules/*/build; do
    [ ! -e "$build" ] || dkms install %{name}/%{version} -k "$(basename "${build%%/*}")" || :
done
systemctl daemon-reload >/dev/null 2>&1 || :

%files
%license LICENSE
%doc %{_datadir}/doc/%{name}
%{_bindir}/%{name}
%dir %{_prefix}/libexec/%{name}
%{_prefix}/libexec/%{name}/selftests
%{_libdir}/crash/extensions/%{name}.so
%{python_modules}/*
%{_datadir}/bash-completion/completions/%{name}
%{_mandir}/man1/%{name}.1*
%{_mandir}/man4/%{name}.4*

%files dkms
%license LICENSE
%{_prefix}/src/%{name}-%{version}
%{_prefix}/libexec/%{name}/*
%exclude %{_prefix}/libexec/%{name}/selftests
%{units}/%{name}*
%{dracut_module}
