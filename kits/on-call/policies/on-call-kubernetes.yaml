# kubectl holds only a stand-in, which the gateway swaps for the token on the way to the cluster.
tokens:
  KUBE_TOKEN:
    value: "${file:../kubernetes/token}"
    ca_file: ../kubernetes/ca.crt
    hosts: ["kubernetes.example.com:6443"] # EDIT: here and below
    stand_in: stand-in-for-the-cluster-token
env: {KUBECONFIG: /etc/kubeconfig}
files:
  /etc/kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: on-call
    contexts: [{name: on-call, context: {cluster: on-call, user: on-call}}]
    users: [{name: on-call, user: {token: stand-in-for-the-cluster-token}}]
    clusters:
      - name: on-call
        cluster: {server: "https://kubernetes.example.com:6443", certificate-authority: /toolgate/ca.pem}
