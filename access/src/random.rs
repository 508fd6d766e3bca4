//! Tokens and names that nobody can guess.

/// Makes a token of letters and digits that no output holds by chance, fit for a name or a shell
/// word.
pub fn random_token(length: usize) -> String {
    stepshell_crds::short_hash(&rand::random::<[u8; 16]>(), length)
}

/// Makes a name for one of our objects. It starts like `subject`, the pod or workflow concerned.
pub fn fresh_name(subject: &str) -> String {
    stepshell_crds::name_after(subject, &random_token(8))
}
