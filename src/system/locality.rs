//! Whether a file system is this machine's own, so that its locks and syncs can be relied on.

use std::path::Path;

/// With the name of the file system's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locality {
    /// Or not known to be anything else.
    Local,
    /// Another program serves it, from a local disk or from elsewhere.
    Unclear(&'static str),
    Network(&'static str),
}

impl Locality {
    /// Of the number that `statfs` gives.
    pub fn of_linux_type(magic: u32) -> Locality {
        match magic {
            0x6969 => Locality::Network("NFS"),
            0x517b | 0xff53_4d42 | 0xfe53_4d42 => Locality::Network("SMB"),
            0x00c3_6400 => Locality::Network("Ceph"),
            0x5346_414f | 0x6b41_4653 => Locality::Network("AFS"),
            0x0bd0_0bd0 => Locality::Network("Lustre"),
            0x4750_4653 => Locality::Network("GPFS"),
            0x1983_0326 => Locality::Network("BeeGFS"),
            // Virtual machines and sandboxes show their host's own disks through these.
            0x0102_1997 => Locality::Unclear("9P"),
            0x6573_5546 => Locality::Unclear("FUSE"),
            _ => Locality::Local,
        }
    }

    /// Of the name that `statfs` gives.
    pub fn of_macos_type(name: &[u8]) -> Locality {
        match name {
            b"nfs" => Locality::Network("NFS"),
            b"smbfs" => Locality::Network("SMB"),
            b"afpfs" => Locality::Network("AFP"),
            b"webdav" => Locality::Network("WebDAV"),
            b"macfuse" | b"osxfuse" => Locality::Unclear("FUSE"),
            _ => Locality::Local,
        }
    }

    /// Of a canonical path, in which a mapped drive has the name of its share.
    pub fn of_windows_path(path: &str) -> Locality {
        if path.starts_with(r"\\?\UNC\") {
            Locality::Network("a network share")
        } else {
            Locality::Local
        }
    }

    /// Where the path is, or would be if it were made.
    pub fn of(path: &Path) -> Locality {
        let path = std::path::absolute(path).unwrap_or_default();
        let nearest = path.ancestors().find_map(Locality::of_existing);
        nearest.unwrap_or(Locality::Local)
    }

    #[cfg(target_os = "linux")]
    fn of_existing(path: &Path) -> Option<Locality> {
        let magic = rustix::fs::statfs(path).ok()?.f_type;
        Some(Locality::of_linux_type(magic as u32))
    }

    #[cfg(target_os = "macos")]
    fn of_existing(path: &Path) -> Option<Locality> {
        let padded = rustix::fs::statfs(path).ok()?.f_fstypename;
        let padded = padded.map(|character| character as u8);
        let name = std::ffi::CStr::from_bytes_until_nul(&padded).ok()?;
        Some(Locality::of_macos_type(name.to_bytes()))
    }

    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    fn of_existing(path: &Path) -> Option<Locality> {
        let path = path.canonicalize().ok()?;
        Some(Locality::of_windows_path(&path.to_string_lossy()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_platform_tells_a_share_from_a_disk() {
        const EXT4: u32 = 0xef53;
        assert_eq!(Locality::of_linux_type(EXT4), Locality::Local);
        assert_eq!(Locality::of_linux_type(0x6969), Locality::Network("NFS"));
        assert_eq!(Locality::of_macos_type(b"apfs"), Locality::Local);
        assert_eq!(Locality::of_macos_type(b"smbfs"), Locality::Network("SMB"));
        assert_eq!(Locality::of_windows_path(r"\\?\C:\UNC"), Locality::Local);
        assert_eq!(
            Locality::of_windows_path(r"\\?\UNC\server\homes\weft"),
            Locality::Network("a network share")
        );
    }
}
