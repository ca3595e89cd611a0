FROM python:3.14-slim
RUN useradd --create-home --uid 10001 oddsight && install -d -o oddsight /data /models
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source
USER 10001
ENV ODDSIGHT_DATA_DIR=/data ODDSIGHT_CACHE_DIR=/models/oddsight HF_HOME=/models/huggingface ODDSIGHT_LOG_FORMAT=json
VOLUME /data /models
EXPOSE 8000
ENTRYPOINT ["oddsight"]
CMD ["api", "--host", "0.0.0.0"]
