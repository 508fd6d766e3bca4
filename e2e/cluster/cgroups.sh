# shellcheck shell=bash
# The cluster's cgroups. Everything nests under one named group per hierarchy, so stopping can remove it all.

uses_cgroup_v2() { [ -e /sys/fs/cgroup/cgroup.controllers ]; }

# Prints "MOUNT_POINT CONTROLLERS OWN_PATH" for each mounted v1 hierarchy.
v1_hierarchies() {
  local controllers path mount_point
  while IFS=: read -r _ controllers path; do
    mount_point=/sys/fs/cgroup/${controllers#name=}
    if [ -n "$controllers" ] && [ -d "$mount_point" ]; then echo "$mount_point $controllers $path"; fi
  done </proc/self/cgroup
}

# Moves this shell into new groups named after the cluster.
enter_cgroups() {
  local mount_point controllers path parent file
  if uses_cgroup_v2; then
    # A v2 group that holds processes cannot pass controllers on, so ours hangs from the root.
    echo '+cpu +cpuset +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control ||
      die "cannot enable the cpu, cpuset, memory and pids controllers in /sys/fs/cgroup"
    mkdir -p "/sys/fs/cgroup/$CLUSTER_NAME"
    echo $BASHPID >"/sys/fs/cgroup/$CLUSTER_NAME/cgroup.procs"
    return
  fi
  while read -r mount_point controllers path; do
    parent=$mount_point$path
    # Inside a container the mount already starts at our own group.
    [ -d "$parent" ] || parent=$mount_point
    mkdir -p "$parent/$CLUSTER_NAME"
    if [[ $controllers == *cpuset* ]]; then
      for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$parent/$CLUSTER_NAME/$file"; done
    fi
    echo $BASHPID >"$parent/$CLUSTER_NAME/cgroup.procs"
  done <<<"$(v1_hierarchies)"
}

# In the new cgroup and mount namespaces: shows our groups as the roots, so the kubelet cannot reach outside them.
remount_cgroups() {
  local hierarchies mount_point controllers controller
  if uses_cgroup_v2; then
    umount --recursive /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/node
    # Our supervisor is outside this PID namespace; `up` moves it once this folder exists.
    echo 1 >/sys/fs/cgroup/node/cgroup.procs
    wait_for 10 "the cgroup controllers" enable_v2_controllers
    return
  fi
  hierarchies=$(v1_hierarchies)
  umount --recursive /sys/fs/cgroup
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r mount_point controllers _; do
    mkdir "$mount_point"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$mount_point"
    if [[ $controllers == *,* ]]; then
      for controller in ${controllers//,/ }; do ln -s "$mount_point" "/sys/fs/cgroup/$controller"; done
    fi
  done <<<"$hierarchies"
}

enable_v2_controllers() { echo '+cpu +cpuset +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control; }

# move_to_v2_leaf PID: empties the cluster's own group, which only then can pass controllers on.
move_to_v2_leaf() { echo "$1" >"/sys/fs/cgroup/$CLUSTER_NAME/node/cgroup.procs"; }

cluster_cgroups() { find /sys/fs/cgroup -type d -name "$CLUSTER_NAME" -prune; }

# Fails while a group still holds a process.
remove_cgroups() {
  local group
  while read -r group; do
    [ -z "$group" ] || find "$group" -depth -type d -exec rmdir {} + || return
  done <<<"$(cluster_cgroups)"
}
