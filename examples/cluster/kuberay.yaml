# UNTESTED: this file has not been run on Kubernetes.
#
# It needs the KubeRay operator, a persistent volume claim named automl-runs, and an image that holds
# this package, ray[default] and, in /app, the files of this folder.
#
#   kubectl apply -f kuberay.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: overnight
spec:
  entrypoint: python /app/overnight.py --time-budget 8h --run-dir /runs/overnight
  # If the head is lost, a new cluster continues from the run folder.
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # no trials beside the driver
      template:
        spec:
          containers:
            - name: head
              image: YOUR_IMAGE
              resources:
                requests: { cpu: "2", memory: 16Gi }
                limits: { cpu: "2", memory: 16Gi }
              volumeMounts:
                - { name: runs, mountPath: /runs }
          volumes:
            - name: runs
              persistentVolumeClaim: { claimName: automl-runs }
    workerGroupSpecs:
      # These need no volume, and may be on machines that get pre-empted.
      - groupName: trials
        replicas: 2
        minReplicas: 2
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR_IMAGE
                resources:
                  requests: { cpu: "16", memory: 64Gi }
                  limits: { cpu: "16", memory: 64Gi }
