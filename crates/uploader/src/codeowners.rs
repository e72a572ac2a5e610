//! A checkout's `CODEOWNERS` files.

use coverline_core::Sha;
use coverline_core::codeowners::{CodeOwnersFile, Dialect, PLACES};

use crate::checkout::Checkout;
use crate::git::{Git, read_inside};

impl Checkout {
    /// Reads the tracked ones from disk. The error is a warning about one that is not there, as in a sparse checkout.
    pub fn codeowners(&self) -> Result<Vec<CodeOwnersFile>, String> {
        let read = |place: &str| match read_inside(&self.root, place) {
            Some(content) => Ok(CodeOwnersFile::new(place, &content)),
            None => Err(format!("{place} is not in this checkout, so only the forge can name the build's teams.")),
        };
        PLACES.into_iter().filter(|place| self.files.get(place).is_some()).map(read).collect()
    }
}

impl Git {
    pub fn codeowners_at(&self, commit: &Sha) -> Vec<CodeOwnersFile> {
        let places = self.existing_paths(commit, &PLACES);
        places.iter().filter_map(|place| Some(CodeOwnersFile::new(place, &self.text_at(commit, place)?))).collect()
    }

    /// By the name of the host of `origin`.
    pub fn codeowners_dialect(&self) -> Option<Dialect> {
        Dialect::of_forge_named(&self.origin_host()?)
    }
}
