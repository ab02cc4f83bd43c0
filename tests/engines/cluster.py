"""Prints a tree from a Spark whose two executors are processes of their own."""

import json

import sqlkpi
from tests.engines.servers import QUICK_START, spark_server
from tests.engines.tables import VISITS

if __name__ == "__main__":
    settings = {
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.executor.extraJavaOptions": QUICK_START,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.cores.max": "2",
    }
    with spark_server("local-cluster[2,1,1024]", settings) as (spark, _):
        rows = spark.createDataFrame(VISITS.select(["region", "device", "converted"]))
        rows.repartition(4).write.saveAsTable("visits")
        tree = sqlkpi.open(spark, "converted", table="visits").tree(by=["region", "device"])
        executors = spark.sparkContext._jsc.sc().statusStore().executorList(True)
        listed = (executors.apply(at) for at in range(executors.size()))
        working = sum(each.id() != "driver" and each.completedTasks() > 0 for each in listed)
        print(json.dumps({"tree": tree.to_dict(), "executors": working}))
