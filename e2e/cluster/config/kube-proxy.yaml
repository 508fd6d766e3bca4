apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: { kubeconfig: "@STATE@/pki/parts.kubeconfig" }
mode: iptables
iptables: { masqueradeAll: true, minSyncPeriod: 0s }
oomScoreAdj: 0
# Zero leaves the machine-wide connection table alone.
conntrack: { maxPerCore: 0, tcpCloseWaitTimeout: 0s, tcpEstablishedTimeout: 0s }
