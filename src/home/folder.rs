//! The names in a home's folder, who may read them, and where they may be.

use std::path::Path;

use crate::error::{Result, error, require, unusable};
use crate::system::locality::Locality;

pub const DATABASE: &str = "site.db";
pub const JOURNAL: &str = "site.db-journal";
pub const SESSIONS: &str = "sessions";

/// Makes a folder for its owner alone.
pub fn make_private(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(unusable(folder))?;
    #[cfg(unix)]
    modes::restrict(folder)?;
    Ok(())
}

/// Of the folder, and of what may be linked or mounted into it.
pub fn localities(folder: &Path) -> [Locality; 3] {
    [folder, &folder.join(DATABASE), &folder.join(SESSIONS)].map(Locality::of)
}

/// Where a lock is lost or a read is stale, two commands can spend the same budget, or answer one turn twice.
pub fn check_local(localities: &[Locality]) -> Result<()> {
    localities.iter().try_for_each(|locality| match locality {
        Locality::Network(kind) => Err(error!(
            NotAllowed,
            "the home is on {kind}, whose locks may not hold; it must be on a local disk"
        )),
        Locality::Local | Locality::Unclear(_) => Ok(()),
    })
}

/// Even if it has since lost its database.
pub fn was_home(folder: &Path) -> bool {
    folder.join(SESSIONS).exists() || folder.join(DATABASE).exists()
}

/// That the folder is a home with its database, and that no other user can read it.
pub fn check(folder: &Path) -> Result<()> {
    let database = folder.join(DATABASE);
    require!(
        was_home(folder),
        BadRequest,
        "the folder is not a home; run `weft init` first"
    );
    require!(
        database.exists(),
        CorruptState,
        "the home's {DATABASE} is gone; bring it back with `weft restore`"
    );
    #[cfg(unix)]
    {
        modes::check_private(folder, "folder", modes::PRIVATE_FOLDER)?;
        modes::check_private(&database, DATABASE, crate::system::files::PRIVATE_FILE)?;
    }
    Ok(())
}

#[cfg(unix)]
pub mod modes {
    use std::fs::Permissions;
    use std::io;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    use crate::error::{Result, require, unusable};

    pub const PRIVATE_FOLDER: u32 = 0o700;
    pub const STICKY: u32 = 0o1000;
    const GROUP_AND_OTHERS: u32 = 0o077;

    pub fn of(path: &Path) -> io::Result<u32> {
        Ok(path.metadata()?.permissions().mode())
    }

    pub fn set(path: &Path, mode: u32) -> io::Result<()> {
        std::fs::set_permissions(path, Permissions::from_mode(mode))
    }

    pub(super) fn restrict(folder: &Path) -> Result<()> {
        let mode = of(folder).map_err(unusable(folder))?;
        require!(
            mode & STICKY == 0,
            BadRequest,
            "{} is shared with other users; name a folder of its own",
            folder.display()
        );
        set(folder, PRIVATE_FOLDER).map_err(unusable(folder))
    }

    /// A message has only the `name`, since a caller of `step` is not to know the path.
    pub(super) fn check_private(path: &Path, name: &str, wanted: u32) -> Result<()> {
        let mode = of(path).map_err(unusable(Path::new(name)))?;
        require!(
            mode & GROUP_AND_OTHERS == 0,
            NotAllowed,
            "others can read the home's {name}; run `chmod {wanted:o}` on it"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;

    #[test]
    fn a_home_with_any_part_on_a_network_is_refused() {
        check_local(&[Locality::Local, Locality::Unclear("FUSE")]).unwrap();
        let refusal = check_local(&[Locality::Local, Locality::Network("NFS")]).unwrap_err();
        assert_eq!(refusal.code, Code::NotAllowed);
        assert!(refusal.message.contains("on NFS"), "{refusal}");
    }
}
