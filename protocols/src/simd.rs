//! Chooses vector instructions at run time, which is all that its `unsafe` is for.
//!
//! Hot loops are plain Rust over fixed-size arrays, which the compiler vectorises. [`vectorised`] compiles one a
//! second time for AVX2, so the fast path and the portable one share their source.

#![allow(unsafe_code)]

/// Runs `body`, which must be `#[inline(always)]` along with what it calls, on the widest vectors at hand.
#[inline(always)]
pub fn vectorised<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        // SAFETY: the processor has AVX2, which is all that `with_avx2` asks.
        return unsafe { with_avx2(body) };
    }
    body()
}

/// The processor's features that this build uses.
pub fn features() -> Vec<&'static str> {
    let aes = aes::hardware_accelerated();
    #[cfg(target_arch = "x86_64")]
    let found = [
        ("aes", aes),
        ("vaes", aes && std::arch::is_x86_feature_detected!("vaes")),
        (
            "pclmulqdq",
            std::arch::is_x86_feature_detected!("pclmulqdq"),
        ),
        ("avx2", std::arch::is_x86_feature_detected!("avx2")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let found = [("aes", aes), ("neon", cfg!(target_feature = "neon"))];
    found
        .into_iter()
        .filter_map(|(name, present)| present.then_some(name))
        .collect()
}
