//! What to do about a symbol that no library defines, and the flags that would cure a failed link.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::image::Image;
use crate::error::Error;
use crate::object::Module;

pub const STACK_CHECK: &[u8] = b"__stack_chk_fail";
const STACK_GUARD: &[u8] = b"__stack_chk_guard";

/// Why a name is missing, and what to do.
struct Cause {
    /// Each may have one `*`.
    patterns: &'static [&'static str],
    why: &'static str,
    hint: &'static str,
    /// For the compiler that made the object, which under offloading is the host's.
    flag: Option<&'static str>,
}

const CAUSES: &[Cause] = &[
    Cause {
        patterns: &["__assert_fail", "__assert_perror_fail"],
        why: "this is glibc's name for a failed assert, and the device has no glibc",
        hint: "compile with -DNDEBUG",
        flag: Some("-DNDEBUG"),
    },
    Cause {
        patterns: &["__*_chk"],
        why: "glibc's headers call this under _FORTIFY_SOURCE, and the device has no glibc",
        hint: "compile with -U_FORTIFY_SOURCE, after any -D_FORTIFY_SOURCE",
        flag: Some("-U_FORTIFY_SOURCE"),
    },
    Cause {
        patterns: &["__errno_location"],
        why: "this is glibc's name for errno, and the device has no glibc",
        hint: "do not use errno in code that runs on the device; test the function's result instead",
        flag: None,
    },
    Cause {
        patterns: &["__ctype_*_loc"],
        why: "glibc's <ctype.h> turns isdigit, toupper and their kin into this, and the device has no glibc",
        hint: "compile with -D__NO_CTYPE, which makes them plain calls",
        flag: Some("-D__NO_CTYPE"),
    },
    Cause {
        patterns: &["__*_finite"],
        why: "this is glibc's name for {} under -ffast-math, and the device has no glibc",
        hint: "compile with -fno-finite-math-only, after any -ffast-math or -Ofast",
        flag: Some("-fno-finite-math-only"),
    },
    Cause {
        patterns: &["__isoc99_*", "__isoc23_*"],
        why: "this is glibc's name for {}, and the device has no glibc",
        hint: "call it on the host, and map the result to the device",
        flag: None,
    },
    Cause {
        patterns: &["_Znw*", "_Zna*", "_Zdl*", "_Zda*"],
        why: "new and delete, which containers such as std::vector use too, need a libstdc++ for the device, and there is none",
        hint: "allocate outside the target region, use malloc and free, or define the operator inside `declare target`",
        flag: None,
    },
    Cause {
        patterns: &["_ZSt21__glibcxx_assert_fail*"],
        why: "libstdc++'s headers call this to report a failed check, and there is no libstdc++ for the device",
        hint: "compile with -U_GLIBCXX_ASSERTIONS, and with -O1 or higher",
        flag: Some("-U_GLIBCXX_ASSERTIONS"),
    },
    Cause {
        patterns: &["_ZSt*__throw_", "__cxa_*exception", "__cxa_*throw", "__cxa_*catch", "_Unwind_*"],
        why: "the code can throw an exception, and there is no libstdc++ for the device",
        hint: "in a target region, avoid what can throw: use [] for at(), and do not make or grow containers",
        flag: None,
    },
    Cause {
        patterns: &["_gfortran_st_*", "_gfortran_transfer_*"],
        why: "this is Fortran's I/O (print, read or write), which no libgfortran for the device supplies here",
        hint: "move the statement out of the target region, or use GCC 13 or later, whose libgfortran can print there",
        flag: None,
    },
    Cause {
        patterns: &["__cudaCDP*", "cudaLaunchDevice*", "cudaGetParameterBuffer*"],
        why: "NVIDIA's libcudadevrt.a has this as machine code, for nvlink or the driver to add",
        hint: "leave it open with --ignore-unresolved-symbol=NAME, and give that library to nvlink or cuLinkAddFile",
        flag: None,
    },
    Cause {
        patterns: &["__nv_*"],
        why: "this is in NVIDIA's libdevice, which is LLVM bitcode",
        hint: "let Clang add it, with -Xclang -mlink-builtin-bitcode -Xclang libdevice.10.bc",
        flag: None,
    },
];

/// The part of `name` that the `*` stands for. A C++ name goes on with its parameters after the match.
fn matched<'n>(pattern: &str, name: &'n [u8]) -> Option<&'n [u8]> {
    let Some((start, end)) = pattern.split_once('*') else {
        return (name == pattern.as_bytes()).then_some(name);
    };
    let rest = name.strip_prefix(start.as_bytes())?;
    if start.starts_with("_Z") {
        rest.find(end).map(|at| &rest[..at])
    } else {
        rest.strip_suffix(end.as_bytes())
    }
}

/// The hints of one link. Each is given once.
pub struct Advice<'i, 'a> {
    image: &'i Image<'a>,
    is_offloading: Option<bool>,
    said: HashSet<String>,
    flags: Vec<String>,
}

impl<'i, 'a> Advice<'i, 'a> {
    pub fn new(image: &'i Image<'a>) -> Self {
        Self { image, is_offloading: None, said: HashSet::default(), flags: Vec::new() }
    }

    /// Only GCC's offload compiler writes map comments.
    fn is_offloading(&mut self) -> bool {
        let has_map =
            |module: &Module| ["//:FUNC_MAP", "//:VAR_MAP"].iter().any(|map| module.text.contains_str(map));
        *self
            .is_offloading
            .get_or_insert_with(|| self.image.modules.iter().any(|placed| has_map(&placed.module)))
    }

    /// Adds a note, unless it has been said.
    pub fn once(&mut self, error: Error, note: String) -> Error {
        if self.said.insert(note.clone()) { error.note(note) } else { error }
    }

    fn recommend(&mut self, flag: String) {
        if self.said.insert(flag.clone()) {
            self.flags.push(flag);
        }
    }

    pub fn add_library(&mut self, error: Error, flag: &str) -> Error {
        let wrapped = format!("-foffload-options=nvptx-none={flag}");
        let error = self.once(error, format!("hint: add {flag} (with GCC offloading: {wrapped})"));
        let flag = if self.is_offloading() { wrapped } else { flag.into() };
        self.recommend(flag);
        error
    }

    /// For a symbol that no library has. `is_called_by_object` says that the user's own code needs it.
    pub fn explain(&mut self, error: Error, name: &[u8], is_called_by_object: bool) -> Error {
        let known = CAUSES.iter().find_map(|cause| {
            cause.patterns.iter().find_map(|pattern| matched(pattern, name)).map(|part| (cause, part))
        });
        if let Some((cause, part)) = known {
            cause.flag.into_iter().for_each(|flag| self.recommend(flag.into()));
            let error = self.once(error, cause.why.replace("{}", &part.to_str_lossy()));
            return self.once(error, format!("hint: {}", cause.hint));
        }
        if !is_called_by_object || !self.is_offloading() {
            return error;
        }
        let error = error
            .note("its definition probably lacks `declare target` or `acc routine`, so only the host has it");
        let hint = "hint: in the file that defines it, add `#pragma omp declare target (NAME)` or \
                    `#pragma acc routine (NAME) seq`, and compile that file with -fopenmp or -fopenacc too";
        self.once(error, hint.into())
    }

    /// GCC's stack protector reads a variable that it never declares, so no library can help.
    pub fn refuse_stack_protector(&mut self) -> Vec<Error> {
        let is_protected = |module: &&Module| {
            module.symbols().any(|symbol| symbol.name == STACK_CHECK)
                && module.symbols().all(|symbol| symbol.name != STACK_GUARD)
                && module.text.contains_str(STACK_GUARD)
        };
        let modules = self.image.kept().map(|placed| &placed.module).filter(is_protected);
        let refuse = |module: &Module| {
            let error = Error::new(format!(
                "{}: it was compiled with a stack protector, which PTX cannot have",
                module.origin
            ));
            let error =
                error.note("it reads __stack_chk_guard without declaring it, so ptxas would refuse it");
            self.recommend("-fno-stack-protector".into());
            self.once(error, format!("hint: {STACK_PROTECTOR_HINT}"))
        };
        modules.map(refuse).collect()
    }

    /// The last line of a failed link.
    pub fn flags_to_add(self) -> Option<Error> {
        (!self.flags.is_empty()).then(|| Error::new(format!("build again with: {}", self.flags.join(" "))))
    }
}

pub const STACK_PROTECTOR_HINT: &str =
    "give -fno-stack-protector to the host compile, not in -foffload-options";
