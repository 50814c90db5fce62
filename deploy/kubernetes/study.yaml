# A study under the Dask operator. It needs the image of the Dockerfile beside this file, and a
# ReadWriteMany claim named die1va-data that holds workflow.toml and its data.
#
# A Dask port runs any code that is sent to it, so both ends must hold the key in the Secret
# die1va-tls: docs/clusters.md shows how to make it. Where the cluster's network plugin enforces
# policies, other pods cannot even reach the ports.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: die1va
spec:
  podSelector: &ours
    matchLabels:
      dask.org/cluster-name: die1va
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *ours
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: die1va
data:
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /tls/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /tls/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY: /tls/tls.key
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /tls/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY: /tls/tls.key
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /tls/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY: /tls/tls.key
---
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: die1va
spec:
  job:
    spec:
      <<: &pod
        automountServiceAccountToken: false
        securityContext:
          runAsNonRoot: true
          fsGroup: 1000
          seccompProfile: {type: RuntimeDefault}
        volumes:
          - name: data
            persistentVolumeClaim: {claimName: die1va-data}
          - name: tmp
            emptyDir: {}
          - name: tls
            secret: {secretName: die1va-tls}
      restartPolicy: Never
      containers:
        - <<: &container
            image: die1va-dask:0.5.0
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts:
              - {name: data, mountPath: /data}
              - {name: tmp, mountPath: /tmp}
              - {name: tls, mountPath: /tls, readOnly: true}
            envFrom:
              - configMapRef: {name: die1va}
            resources:
              requests: {cpu: "1", memory: 4Gi}
              limits: {memory: 4Gi}
          name: client
          # The operator names the scheduler's service. Its own DASK_SCHEDULER_ADDRESS is plain TCP.
          args: [die1va, run, workflow.toml, --output, run, --scheduler, "tls://die1va-scheduler:8786"]
          env:
            - {name: DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT, value: 10m}
            - {name: DASK_DIE1VA__EXPECTED_WORKERS, value: "8"}
  cluster:
    spec:
      scheduler:
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: die1va
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm}
        spec:
          <<: *pod
          containers:
            - <<: *container
              name: scheduler
              args: [dask, scheduler, --protocol, "tls://", --dashboard-address, "127.0.0.1:8787"]
              ports:
                - {name: tcp-comm, protocol: TCP, containerPort: 8786}
      worker:
        replicas: 8
        spec:
          <<: *pod
          containers:
            - <<: *container
              name: worker
              args:
                - dask
                - worker
                - tls://die1va-scheduler:8786
                - --name=$(DASK_WORKER_NAME)
                - --nthreads=1
                - --preload-nanny=die1va_dask.runtime.nanny
                - --preload=die1va_dask.runtime.worker
                - --dashboard-address=127.0.0.1:0
