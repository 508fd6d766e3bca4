//! Where a container is.

#[derive(Clone, Copy, Debug)]
pub struct ContainerAddress<'a> {
    pub namespace: &'a str,
    pub pod: &'a str,
    pub container: &'a str,
}
